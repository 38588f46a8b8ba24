//! Laying out one message, as ROS 1 or as CDR.

/// A definition's text: the main type's lines, then each other type's name and lines.
pub fn definition(main: &str, others: &[(&str, &str)]) -> String {
    let section =
        |(name, lines): &(&str, &str)| format!("\n{}\nMSG: {name}\n{lines}", "=".repeat(80));
    main.to_owned() + &others.iter().map(section).collect::<String>()
}

#[derive(Clone, Default)]
pub struct Payload {
    bytes: Vec<u8>,
    cdr: bool,
    big_endian: bool,
}

impl Payload {
    pub fn ros1() -> Self {
        Self::default()
    }

    pub fn cdr(big_endian: bool) -> Self {
        Self { bytes: vec![0, u8::from(!big_endian), 0, 0], cdr: true, big_endian }
    }

    /// One number, from its little-endian bytes.
    pub fn number(&mut self, bytes: &[u8]) -> &mut Self {
        if self.cdr {
            self.bytes.resize(4 + (self.bytes.len() - 4).next_multiple_of(bytes.len()), 0);
        }
        let start = self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        if self.big_endian {
            self.bytes[start..].reverse();
        }
        self
    }

    pub fn u32(&mut self, value: u32) -> &mut Self {
        self.number(&value.to_le_bytes())
    }

    pub fn f64s(&mut self, values: &[f64]) -> &mut Self {
        values.iter().fold(self, |payload, value| payload.number(&value.to_le_bytes()))
    }

    pub fn time(&mut self, time: u64) -> &mut Self {
        self.u32((time / 1_000_000_000) as u32).u32((time % 1_000_000_000) as u32)
    }

    /// A `uint8[]`.
    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.u32(bytes.len() as u32).bytes.extend_from_slice(bytes);
        self
    }

    pub fn string(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        let end: &[u8] = if self.cdr { &[0] } else { &[] };
        self.bytes(&[text.as_ref(), end].concat())
    }
}

impl AsRef<[u8]> for Payload {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
