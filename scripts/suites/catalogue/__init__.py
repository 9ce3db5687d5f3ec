"""The suites, a module each."""

from . import boost_compute, clblast, clinfo, clpeak, cts, dpctl, dpnp, piglit, pyopencl, sycl

MODULES = (piglit, pyopencl, clblast, clinfo, clpeak, boost_compute, sycl, dpctl, dpnp, cts)
SUITES = {module.SUITE.name: module.SUITE for module in MODULES}
