"""The `lookaround` agent of Jayaraman and Grauman, CVPR 2018."""
