from llama_build.cli import main

raise SystemExit(main())
