//! Multiplies a matrix and a vector on any device, and checks the product against nalgebra's.
//!
//! `cargo run --example gemv -- [DEVICE]`

mod linalg;

use std::{env, process::ExitCode};

use linalg::{Array, Blas, Layout, Result, product_by_nalgebra};

const ROWS: usize = 500;
const COLUMNS: usize = 300;

fn run(device: &str) -> Result<()> {
    let device = refkern::open_device(device)?;
    let (blas, queue) = (Blas::<f32>::new(&device)?, device.queue());
    for layout in [Layout::RowMajor, Layout::ColumnMajor] {
        let matrix = Array::from_fn(&device, &[ROWS, COLUMNS], layout, |i| (i as f32).sin().abs())?;
        let vector = Array::vector(&device, COLUMNS, |i| 1.0 / (i + 1) as f32)?;
        let product = Array::vector(&device, ROWS, |_| f32::NAN)?;
        if let Some(finding) =
            blas.gemv(&queue, &matrix, &vector, &product)?.wait()?.findings.first()
        {
            return Err(finding.to_string().into());
        }

        // The two sum their positive terms in different orders, which bounds their difference.
        let bound = COLUMNS as f32 * f32::EPSILON;
        let (ours, theirs) = (product.data.read()?, product_by_nalgebra(&matrix, &vector)?);
        let errors = ours.iter().zip(theirs).map(|(ours, theirs)| (ours / theirs - 1.0).abs());
        let worst = errors.max_by(f32::total_cmp).unwrap_or(0.0);
        if worst.is_nan() || worst > bound {
            return Err(format!(
                "{layout:?}: {worst:.1e} from nalgebra's product, past {bound:.1e}"
            )
            .into());
        }
        println!("{}, {layout:?}: within {worst:.1e} of nalgebra's product", device.info().name);
    }
    Ok(())
}

fn main() -> ExitCode {
    let outcome = run(env::args().nth(1).as_deref().unwrap_or("cpu"));
    outcome
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

#[test]
fn runs() -> Result<()> {
    ["cpu", "interpreter"].into_iter().try_for_each(run)
}

#[test]
fn wrong_arrays_are_refused() -> Result<()> {
    let device = refkern::open_device("interpreter")?;
    let (blas, queue) = (Blas::<f32>::new(&device)?, device.queue());
    let array = |shape: &[usize]| Array::from_fn(&device, shape, Layout::RowMajor, |_| 1.0);
    let (matrix, three, five) = (array(&[5, 3])?, array(&[3])?, array(&[5])?);
    let skewed = Array { strides: vec![2, 1], ..matrix.clone() };
    let short = Array { data: three.data.slice(1..)?, ..three.clone() };
    for (matrix, vector, product, words) in [
        (&three, &three, &five, "the matrix must have rank 2, not 1"),
        (&matrix, &matrix, &five, "the vector must have rank 1, not 2"),
        (&matrix, &five, &three, "the vector has 5 and the product 3"),
        (&skewed, &three, &five, "the matrix is not contiguous"),
        (&matrix, &short, &five, "the vector has shape [3] but 2 elements"),
    ] {
        let error = blas.gemv(&queue, matrix, vector, product).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    Ok(())
}
