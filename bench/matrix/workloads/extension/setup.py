from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="soft_clip",
    ext_modules=[CUDAExtension("soft_clip", ["binding.cpp", "soft_clip.cu"])],
    cmdclass={"build_ext": BuildExtension},
)
