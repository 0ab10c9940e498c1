"""Reading frames by time from videos and folders of stills."""
