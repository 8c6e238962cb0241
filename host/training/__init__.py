"""Training predictors."""
