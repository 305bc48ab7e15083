"""The attentional-blink analyses of Jones et al. 2020, on tables of trials."""
