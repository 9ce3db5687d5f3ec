"""The suites, a module each."""

from . import boost_compute, clblast, clinfo, clpeak, dpctl, piglit, pyopencl, wheel_modules

MODULES = (piglit, pyopencl, clblast, clinfo, clpeak, boost_compute, dpctl, wheel_modules)
SUITES = {module.SUITE.name: module.SUITE for module in MODULES}
