from dqcli.cli import main

main()
