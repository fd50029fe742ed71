"""Risk modelling in acute coronary syndrome. Imports here stay light, so that the first page opens at once."""
