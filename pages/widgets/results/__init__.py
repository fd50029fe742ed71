"""Parts of the pages that show performance."""
