"""Parts of the Recipe page."""
