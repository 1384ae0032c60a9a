from scoregain.cli.main import main

main()
