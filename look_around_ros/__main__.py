"""`python -m look_around_ros` is `look-around`, for launchers such as torchrun."""

import sys

from look_around_ros.cli.main import main

sys.exit(main())
