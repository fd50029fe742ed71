"""What the pages share. The scripts are in `views`: Streamlit would run one placed directly in `pages` on its own."""
