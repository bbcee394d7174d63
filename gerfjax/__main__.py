from gerfjax.cli import main

main()
