//! Program binaries. One holds the sources or modules with their options and headers, so that findings can
//! quote them; compiling them again takes milliseconds.
//!
//! The first line names the format and the release, and the second is a CRC-32 of the rest.

use refkern_frontend::Object;
use serde::{Deserialize, Serialize};

use crate::core::error::{Result, ensure, error, refuse};

const MAGIC: &str = "refkern program ";
const VERSION: &str = concat!("1 ", env!("CARGO_PKG_VERSION"));

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Binary {
    Object(Object),
    Library(Object),
    Executable(Object),
}

impl Binary {
    pub fn object(&self) -> &Object {
        let (Binary::Object(object) | Binary::Library(object) | Binary::Executable(object)) = self;
        object
    }

    pub fn encode(&self) -> Result<Vec<u8>> {
        let body =
            serde_json::to_string(self).map_err(|why| error!(CL_OUT_OF_RESOURCES, "{why}"))?;
        Ok(format!("{MAGIC}{VERSION}\n{}\n{body}", checksum(body.as_bytes())).into_bytes())
    }

    pub fn decode(bytes: &[u8]) -> Result<Binary> {
        let Some(rest) = bytes.strip_prefix(MAGIC.as_bytes()) else {
            refuse!(CL_INVALID_BINARY, "the binary is not one of refkern's");
        };
        let mut lines = rest.splitn(3, |&byte| byte == b'\n');
        let [version, sum, body] = [(); 3].map(|()| lines.next().unwrap_or_default());
        ensure!(
            version == VERSION.as_bytes(),
            CL_INVALID_BINARY,
            "the binary has the version {:.40?}, and this refkern reads {VERSION:?}",
            String::from_utf8_lossy(version)
        );
        ensure!(sum == checksum(body).as_bytes(), CL_INVALID_BINARY, "the binary is damaged");
        serde_json::from_slice(body)
            .map_err(|why| error!(CL_INVALID_BINARY, "the binary cannot be read: {why}"))
    }
}

fn checksum(body: &[u8]) -> String {
    format!("{:08x}", crc32fast::hash(body))
}
