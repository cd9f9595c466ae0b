from metaphorum.cli.main import main

main()
