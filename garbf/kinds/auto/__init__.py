"""`auto`: an online blend of predictors that differ in lags, width, ridge and memory."""
