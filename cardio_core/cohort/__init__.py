"""A table of patients, what its columns mean, and the steps that define the cohort."""
