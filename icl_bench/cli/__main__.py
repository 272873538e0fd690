from icl_bench.cli import main

raise SystemExit(main())
