"""One module a command. Each imports its machinery when it runs, so that --help stays quick."""
