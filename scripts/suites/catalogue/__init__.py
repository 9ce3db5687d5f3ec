"""The suites, a module each."""

from . import boost_compute, clblast, clpeak, piglit

SUITES = {module.SUITE.name: module.SUITE for module in (piglit, clblast, clpeak, boost_compute)}
