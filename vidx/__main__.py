from vidx.cli import main

main(prog_name="vidx")
