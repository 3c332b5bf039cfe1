// clang includes this header of cuRAND in every CUDA file. ggml does not use cuRAND.
