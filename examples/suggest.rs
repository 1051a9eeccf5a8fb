//! Substitutes for one word, with no model and no corpus.

use lexsub::{Resources, Suggester};

fn main() -> Result<(), lexsub::Error> {
    let suggester = Suggester::new("fast", &Resources::default())?;
    for word in suggester.suggest("The results were [surprising].", 3)? {
        let forms: Vec<_> = word.substitutes.iter().map(|substitute| &substitute.form).collect();
        println!("{}: {forms:?}", word.form);
    }
    Ok(())
}
