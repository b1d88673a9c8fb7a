from memesift.cli.app import main

main()
