//! A web server and a mail server on loopback, which keep what they are sent.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use crate::site::{Ran, Site};

pub struct Server {
    pub address: String,
    received: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// `talk` serves one connection, and notes what it heard before its last word.
    fn start(
        mut talk: impl FnMut(&TcpStream, &dyn Fn(String)) -> Option<()> + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            Self { address: listener.local_addr().unwrap().to_string(), received: Arc::default() };
        let received = server.received.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                talk(&stream, &|heard| received.lock().unwrap().push(heard));
            }
        });
        server
    }

    /// `answer` turns a request's target into a status and a body; status 0 hangs up. It keeps the
    /// body of a POST, and the target of a GET.
    pub fn web(mut answer: impl FnMut(&str) -> (u16, String) + Send + 'static) -> Self {
        Self::with_headers(move |target, _| {
            let (status, reply) = answer(target);
            (status, "Retry-After: 0".into(), reply.into())
        })
    }

    /// The same, where `answer` is given any `Authorization` too, and gives one header.
    pub fn with_headers(
        mut answer: impl FnMut(&str, &str) -> (u16, String, Vec<u8>) + Send + 'static,
    ) -> Self {
        Self::start(move |mut stream, keep| {
            let mut reader = BufReader::new(stream);
            let lines = (&mut reader).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let length =
                |line: &String| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok();
            let mut body = String::new();
            reader
                .take(head.iter().find_map(length).unwrap_or(0))
                .read_to_string(&mut body)
                .ok()?;
            let target = head.first()?.split(' ').nth(1)?;
            let authorization = head.iter().find_map(|line| line.strip_prefix("authorization: "));
            let (status, header, reply) = answer(target, authorization.unwrap_or_default());
            keep(if body.is_empty() { target.into() } else { body });
            let head = format!("Content-Length: {}\r\n{header}\r\nConnection: close", reply.len());
            (status > 0).then(|| write!(stream, "HTTP/1.1 {status} X\r\n{head}\r\n\r\n"))?.ok()?;
            stream.write_all(&reply).ok()
        })
    }

    /// It keeps each mail, after the commands that led up to it.
    pub fn mail() -> Self {
        Self::start(|mut stream, keep| {
            let (mut heard, mut in_data) = (String::new(), false);
            stream.write_all(b"220 ready\r\n").ok()?;
            for line in BufReader::new(stream).lines().map_while(Result::ok) {
                heard += &format!("{line}\n");
                let reply = match line.split(' ').next()? {
                    "." if std::mem::take(&mut in_data) => {
                        keep(std::mem::take(&mut heard));
                        "250 taken"
                    }
                    _ if in_data => continue,
                    "EHLO" => "250-here\r\n250 AUTH PLAIN",
                    "AUTH" => "235 welcome",
                    "DATA" => {
                        in_data = true;
                        "354 go on"
                    }
                    "QUIT" => "221 bye",
                    _ => "250 fine",
                };
                write!(stream, "{reply}\r\n").ok()?;
            }
            None
        })
    }

    /// What it has been sent since it was last asked.
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.received.lock().unwrap())
    }
}

impl Site {
    /// Runs the pipeline with these variables, and through no proxy.
    pub fn run_with(&self, variables: &[(&str, &str)]) -> Ran {
        let mut command = self.command(&["run"]);
        command
            .env("NO_PROXY", "127.0.0.1")
            .envs(variables.iter().copied())
            .output()
            .unwrap()
            .into()
    }

    /// Whether any file of the lake or of the pipeline, or any of the lake's provenance, has this text.
    pub fn holds(&self, text: &str) -> bool {
        let has = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).contains(text);
        self.files("").into_iter().any(|file| has(std::fs::read(file).unwrap()))
            || self.sql("SELECT * FROM _inputs").contains(text)
    }
}
