from hushmine.cli.main import main

main()
