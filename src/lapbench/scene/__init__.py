"""What a picture shows besides tools: the field of view, the inside of the body, and the camera's motion."""
