from ipd_benchmarks._cli import main

if __name__ == "__main__":
    main()
