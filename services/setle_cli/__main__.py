from setle_cli.main import main

main()
