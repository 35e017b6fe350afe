from dqcli.cli.main import main

main()
