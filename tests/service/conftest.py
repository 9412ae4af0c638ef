from ray_fixture import shared_ray  # noqa: F401
