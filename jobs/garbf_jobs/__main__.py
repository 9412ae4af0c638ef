from garbf_jobs.cli import main

main()
