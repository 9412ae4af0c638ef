"""The kinds of model. `garbf.registry` names them."""
