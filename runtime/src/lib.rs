//! Devices, queues, events and unified memory over any refkern backend.
