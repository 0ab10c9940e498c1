from lapbench.cli import main

main()
