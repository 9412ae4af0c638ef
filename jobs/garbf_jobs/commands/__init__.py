"""One module per subcommand, each with a Typer `app`. Heavy imports wait until a command runs."""
