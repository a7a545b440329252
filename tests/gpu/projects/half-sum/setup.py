"""An extension whose own atomicAdd calls itself, unless MENDED is defined."""

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(name="half_sum", ext_modules=[CUDAExtension("half_sum", ["sum.cu"])], cmdclass={"build_ext": BuildExtension})
