"""The group analyses of Sergent et al. 2021."""
