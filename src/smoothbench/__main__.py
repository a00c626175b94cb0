from smoothbench.commands.main import main

main()
