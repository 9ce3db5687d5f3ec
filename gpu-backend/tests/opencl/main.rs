//! Emitted code, run on an OpenCL device and read back by our own front end; and the backend
//! itself.

mod backend;
mod cases;
mod flow;
mod images;
mod modern;
mod ops;
mod peer_bugs;
mod routes;
mod text;
mod worker;
