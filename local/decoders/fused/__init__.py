"""The Llama family's one-token step as Triton kernels, for NVIDIA cards from Ampere on."""
