"""What the neural networks share: the hardware they run on and their pretrained weights."""
