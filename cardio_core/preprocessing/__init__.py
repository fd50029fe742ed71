"""What is learnt from training rows before a model sees them."""
