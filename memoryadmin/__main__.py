from memoryadmin.cli import main

main()
