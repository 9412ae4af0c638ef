"""One table of speeds: every kind of model, through every interface, on small and large inputs."""
