from faceplug.cli import main

main()
