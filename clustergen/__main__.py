from clustergen.cli import main

main()
