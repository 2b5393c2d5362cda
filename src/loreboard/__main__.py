from loreboard.cli.main import main

main(prog_name="loreboard")
