//! The run's name server: every name is the broker. It asks nobody, so a name carries nothing out.

use arbitraitor_core::egress::ADDRESS;
use simple_dns::{
    CLASS, OPCODE, Packet, PacketFlag, ResourceRecord, TYPE, header_buffer, rdata::RData,
};
use tokio::net::UdpSocket;

const MAX_QUERY_BYTES: usize = 1232;
const SECONDS_TO_LIVE: u32 = 3600;

pub(super) async fn serve(socket: UdpSocket) {
    let mut query = [0; MAX_QUERY_BYTES];
    loop {
        if let Ok((length, client)) = socket.recv_from(&mut query).await
            && let Some(reply) = answer(&query[..length])
        {
            // A client asks again for a reply that is lost.
            let _ = socket.send_to(&reply, client).await;
        }
    }
}

pub(super) fn answer(query: &[u8]) -> Option<Vec<u8>> {
    if header_buffer::questions(query).ok()? != 1 {
        return None;
    }
    let query = Packet::parse(query).ok()?;
    if query.has_flags(PacketFlag::RESPONSE) || query.opcode() != OPCODE::StandardQuery {
        return None;
    }
    let mut reply = Packet::new_reply(query.id());
    reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
    let question = query.questions.first()?;
    if question.qtype == TYPE::A.into() && question.qclass == CLASS::IN.into() {
        let (name, address) = (question.qname.clone(), RData::A(ADDRESS.into()));
        reply.answers.push(ResourceRecord::new(name, CLASS::IN, SECONDS_TO_LIVE, address));
    }
    reply.questions.push(question.clone());
    reply.build_bytes_vec_compressed().ok()
}
