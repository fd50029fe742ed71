"""Functions of predictions and outcomes. Nothing here runs a fold or draws a plot."""
