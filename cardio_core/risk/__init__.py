"""The fitted model: its risks, its explanations and its file."""
